import { Mishap, Operation, Reply } from './codes';

@unmanaged
export class Request {
  ticket: i32;
  operation: Operation;
  mishap: Mishap;
  input: i32;
  reply: Reply;
  replyToken: i32;
}
