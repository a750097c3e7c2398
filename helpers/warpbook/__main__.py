from warpbook.cli.entry import main

main()
