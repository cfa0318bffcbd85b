"""The running node: it receives films, has them measured, keeps reports current and delivers them."""
