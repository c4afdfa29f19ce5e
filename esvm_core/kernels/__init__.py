"""The compiled inner loops: the only part of the library that knows about vector instructions.

``vector`` gives Numba a vector type; every other module here is a loop written with it. Kernels
trust their arguments. The classes that call them, outside this folder, build and check those.

Numba recompiles a kernel when its own file changes. After editing something that kernels in other
files use, such as ``vector``, delete the ``__pycache__`` folders.
"""
