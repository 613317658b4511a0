"""The commands' arguments. Each names the function that runs it, which is imported later."""
