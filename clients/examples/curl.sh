#!/bin/sh
# The REST API with curl. Usage: sh curl.sh [URL], with EVENVOX_API_KEY set if the server has a key.
set -eu
url=${1:-http://127.0.0.1:8000}

request() {
    curl --silent --show-error --fail --header 'Content-Type: application/json' \
        --header "Authorization: Bearer ${EVENVOX_API_KEY:-none}" "$@"
}

# The voices.
request "$url/v1/audio/voices"
echo

# What would be said, in words.
request "$url/v1/text" --data '{"input": "It costs $4.50."}'
echo

# A complete file.
request "$url/v1/audio/speech" --output hello.wav \
    --data '{"input": "Hello there.", "response_format": "wav", "stream": false}'

# Samples as they are made. To hear them, replace the redirection with: | aplay -f S16_LE -r 24000
request "$url/v1/audio/speech" --no-buffer \
    --data '{"input": "Hello there.", "response_format": "pcm"}' >hello.pcm
