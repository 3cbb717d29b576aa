from shadowgan.cli import main

raise SystemExit(main())
