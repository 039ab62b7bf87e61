"""The labels that a scene gives its surfaces."""

from enum import IntEnum


class Label(IntEnum):
    """Numbered as `classes.NAMES` is. The last three are NYU's classes of "other"."""

    WALL = 1
    FLOOR = 2
    CABINET = 3
    BED = 4
    CHAIR = 5
    SOFA = 6
    TABLE = 7
    DOOR = 8
    WINDOW = 9
    BOOKSHELF = 10
    PICTURE = 11
    COUNTER = 12
    BLINDS = 13
    DESK = 14
    SHELVES = 15
    CURTAIN = 16
    DRESSER = 17
    PILLOW = 18
    MIRROR = 19
    MAT = 20
    CLOTHES = 21
    CEILING = 22
    BOOKS = 23
    FRIDGE = 24
    TELEVISION = 25
    PAPER = 26
    TOWEL = 27
    SHOWER_CURTAIN = 28
    BOX = 29
    WHITEBOARD = 30
    PERSON = 31
    NIGHT_STAND = 32
    TOILET = 33
    SINK = 34
    LAMP = 35
    BATHTUB = 36
    BAG = 37
    STRUCTURE = 38
    FURNITURE = 39
    PROP = 40
