"""The links of a guidance chain. A new loss is one new file with a subclass of `Loss`."""
