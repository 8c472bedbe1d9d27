"""MJCF scenes. MuJoCo loads them and renders colour; depth, collisions and scoring use ring's own kernels."""
