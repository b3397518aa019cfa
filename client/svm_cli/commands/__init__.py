"""One module for each group of commands. `svm_cli.main` lists them."""
