"""The life of a model: training, recalibrating, going live, retiring, and withdrawing its data."""
