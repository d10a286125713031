import { HostFault, Operation, Reply } from './codes';

@unmanaged
export class Request {
  ticket: i32;
  operation: Operation;
  hostFault: HostFault;
  input: i32;
  reply: Reply;
  replyToken: i32;
}
