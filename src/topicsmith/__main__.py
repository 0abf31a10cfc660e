from topicsmith.cli import main

main()
