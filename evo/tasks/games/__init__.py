"""Games that run in Python, each as a Gymnasium environment seen from one seat."""
