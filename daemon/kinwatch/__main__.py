from kinwatch.cli.main import main

main()
