from svm_cli.main import main

main()
