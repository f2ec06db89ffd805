subdir('unit')
subdir('fuzz')
subdir('probe')
