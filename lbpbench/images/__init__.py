"""From a file or an array to the image that descriptors work on."""
