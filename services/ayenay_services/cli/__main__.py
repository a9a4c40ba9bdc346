from ayenay_services.cli.entry import main

main()
