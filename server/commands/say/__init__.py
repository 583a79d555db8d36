"""`evenvox say`: a text of any length to an audio file and its subtitles."""
