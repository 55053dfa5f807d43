"""What `ray job submit` runs: any mixpoet command, with its exit status.

ray job submit --runtime-env jobs/runtime.yml -- python jobs/run_job.py train jobs/starter-gpu.yaml
"""

from mixpoet.cli.main import main

if __name__ == "__main__":
    main()
