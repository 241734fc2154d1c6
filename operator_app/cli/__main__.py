from operator_app.cli.main import main

main()
