from doorsight.cli import main

main()
