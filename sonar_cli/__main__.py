from sonar_cli.main import main

main()
