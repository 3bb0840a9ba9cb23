# A classroom: a machine for each student, until the day is over.
#
#   croft up examples/lab/fleet.yaml
#   croft exec 0 -t -- sh
#   croft exec students -- cat answer.txt
model: lab

pools:
  students:
    count: 4
    constraints: cores=1 mem=256M
    files: {exercise.txt: ./exercise.txt}
    setup: |
      echo "This is seat $((CROFT_INDEX + 1))." >>exercise.txt
      echo "No answer yet." >answer.txt
    # What is printed here can be read with croft machine logs, after the machine has gone.
    teardown: cat answer.txt
    expires: 8h
    # A new machine would not have the student's work.
    heal-after: never
