from phonclass.cli import main

main()
