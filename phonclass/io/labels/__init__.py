"""Label files. Each format's parser gives entries, which are then checked in one place."""
