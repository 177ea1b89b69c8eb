from basefit.cli.main import main

raise SystemExit(main())
