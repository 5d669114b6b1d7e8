"""Training through mmengine's Runner."""
