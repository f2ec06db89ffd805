rdkafka_dep = dependency('rdkafka', version: '>= 1.8', required: get_option('kafka'))
