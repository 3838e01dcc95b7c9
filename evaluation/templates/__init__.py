"""The ablation of Kim's template method (USC, 2019), beside what Doorsight does."""
