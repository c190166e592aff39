from synthaccept.cli import main

main(prog_name="synthaccept")
