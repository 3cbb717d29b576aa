from intrinsicgan.cli import main

raise SystemExit(main())
