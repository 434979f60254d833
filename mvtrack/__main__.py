from mvtrack.cli import main

main()
