"""PreGesNet as its paper gives it: a ResNet adapted to each task by FiLM. It runs on the host."""
