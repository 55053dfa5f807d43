"""What `ray job submit` runs for a search.

ray job submit --runtime-env jobs/runtime.yml -- python tune/run_search.py tune/subspaces.yaml
"""

import sys

from mixpoet.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "tune")
    main()
