"""From words to phones. Nothing here knows of audio or of files."""
