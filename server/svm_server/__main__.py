from svm_server.main import main

main()
