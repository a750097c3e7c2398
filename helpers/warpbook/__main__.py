from warpbook.cli.app import main

main()
