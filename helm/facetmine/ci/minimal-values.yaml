upstream:
  url: http://opensearch:9200
