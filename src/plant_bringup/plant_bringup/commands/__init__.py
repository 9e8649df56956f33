"""One module for each verb. They import heavy libraries late, so that --help is quick."""
