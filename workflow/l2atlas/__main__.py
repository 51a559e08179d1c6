from l2atlas.cli import main

main()
