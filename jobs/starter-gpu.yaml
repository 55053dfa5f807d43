# The shipped zh model: about five minutes on one H100.
preset: starter
device: cuda
