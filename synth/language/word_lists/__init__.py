"""Lists of words, as editors and data sets save them."""
