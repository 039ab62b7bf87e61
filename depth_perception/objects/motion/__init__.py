"""How the camera and the objects moved between two frames.

The change in an object's distance does not tell: it also changes when the camera turns, when a part
of the object comes into view, and whenever a network guesses anew.
"""
