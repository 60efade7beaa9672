services:
  db:
    image: mysql:8.4
    volumes:
      - ./data/mysql:/var/lib/mysql
