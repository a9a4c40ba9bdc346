from ayenay_services.cli.main import main

main()
