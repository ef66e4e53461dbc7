from lbpbench.cli import main

main()
