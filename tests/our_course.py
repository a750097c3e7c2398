from warpbook.course.course import own_course

COURSE = own_course()
PUZZLES = COURSE.puzzles
