from spanfuse.cli import main

main()
