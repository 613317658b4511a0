"""The papers' metrics, the ablation and the benchmarks."""
