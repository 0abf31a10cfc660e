from topicsmith.cli import program

program()
