from ramble.cli import main

main()
