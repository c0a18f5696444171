from riskrules.cli import main

main()
