MEDIUM = "en_US-ljspeech-medium"
JOHN = "en_US-john-medium"
HIGH = "en_GB-cori-high"
